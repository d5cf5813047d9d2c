"""Registrations of the classic kernel methods."""

from imvc.core.specs import MethodSpec, StageSpec

STAGES: list[StageSpec] = []
METHODS: list[MethodSpec] = []
