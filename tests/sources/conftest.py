import pytest
from toy import write_toy


def pytest_collection_modifyitems(items):
    """Here a warning is part of the result, so one that a test does not expect fails it."""
    for item in items:
        if item.path.parent.name == "sources":
            item.add_marker(pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning"))


@pytest.fixture
def toy(cli):
    """The toy graph's three files, in the working folder."""
    write_toy()
