"""Registrations of the classic graph methods."""

from imvc.core.specs import MethodSpec, StageSpec

STAGES: list[StageSpec] = []
METHODS: list[MethodSpec] = []
