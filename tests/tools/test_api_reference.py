from tools import api_reference


def test_the_reference_page_is_current():
    is_current = api_reference.PAGE.read_text() == api_reference.page()
    assert is_current, "Run: .venv/bin/python -m tools.api_reference"
