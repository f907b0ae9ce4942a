import pytest

from regions.spreadsheet import as_text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "-A1", "@SUM(A1)", "  =1", "\tx", "\rx", "＝1", "-1\n=2"])
def test_what_a_spreadsheet_would_calculate_is_marked_as_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "Main Street", "a=b", "-12", "-0.5", "007", "北京"])
def test_other_text_is_kept(text):
    assert as_text(text) == text
