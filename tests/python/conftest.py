import kiln
import pytest


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    try:
        return kiln.Device(request.param)
    except kiln.UnavailableError as error:
        pytest.skip(str(error))
