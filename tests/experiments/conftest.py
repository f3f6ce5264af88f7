import pytest

from lmlib.experiments.records import Records


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path / "records")


@pytest.fixture
def put(records):
    """Records made-up scores for a run."""

    def record(settings, valid=100, test=100):
        scores = {"valid": {"perplexity": valid}, "test": {"perplexity": test}}
        records.put(settings, {"name": settings.run_name(), "scores": scores})
        return records.get(settings)

    return record
