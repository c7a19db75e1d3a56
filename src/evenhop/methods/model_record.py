"""The names by which the manual's JSON reference finds the records of a model."""

from evenhop.records.model import LiftedRecord, ModelRecord, TaskRecord
from evenhop.records.model import TrainingGroupsRecord as GroupRecord

__all__ = ["GroupRecord", "LiftedRecord", "ModelRecord", "TaskRecord"]
