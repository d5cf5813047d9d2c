"""Registrations of the classic centroid methods."""

from imvc.core.specs import MethodSpec, StageSpec

STAGES: list[StageSpec] = []
METHODS: list[MethodSpec] = []
