"""A study's figures, as SVG that is both saved and set in the report.

They are written directly: loading and running matplotlib takes longer than a small study's fit.
"""
