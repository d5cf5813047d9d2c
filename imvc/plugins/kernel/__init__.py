"""The kernel family."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import StageSpec

_STAGES = [
    ("gaussian-kernel", "kernels:GaussianKernel", "Each view's Gaussian kernel."),
    ("linear-kernel", "kernels:LinearKernel", "Each view's inner products."),
    ("center-kernel", "kernels:CenterKernel", "Centre each kernel; scale it to a unit diagonal."),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the kernel stages."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]
