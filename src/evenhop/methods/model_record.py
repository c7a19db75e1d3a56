"""The names by which the manual's JSON reference finds the records of a model."""

from evenhop.stored.model_record import LiftedRecord, ModelRecord, TaskRecord
from evenhop.stored.model_record import TrainingGroupsRecord as GroupRecord

__all__ = ["GroupRecord", "LiftedRecord", "ModelRecord", "TaskRecord"]
