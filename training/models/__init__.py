from training.models.captions import ScoredCaption, StreetShares
from training.models.embeddings import Embedding
from training.models.encoders import PretrainedEncoder
from training.models.jobs import Job, JobEvent, ModelRequest, Worker, WorkPart
from training.models.versions import Estimate, LiveVersion, ModelVersion, Prediction, Score

__all__ = [
    "Embedding",
    "Estimate",
    "Job",
    "JobEvent",
    "LiveVersion",
    "ModelRequest",
    "ModelVersion",
    "Prediction",
    "PretrainedEncoder",
    "Score",
    "ScoredCaption",
    "StreetShares",
    "WorkPart",
    "Worker",
]
