import pytest


@pytest.fixture(params=["embedded", pytest.param("gateway", marks=pytest.mark.slow)])
def service(request):
    return request.param
