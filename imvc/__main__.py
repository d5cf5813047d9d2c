"""``python -m imvc``."""

from imvc.cli import main

if __name__ == "__main__":
    main()
