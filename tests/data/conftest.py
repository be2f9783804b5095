import pytest

from echolet.data import read_series


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "series.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_series(path, **options)

    return read
