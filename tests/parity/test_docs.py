import pytest

from tests.pages import pages, run_page


@pytest.mark.parametrize("page", pages(needing_torch=True))
def test_the_examples_run(page, tmp_path):
    run_page(page, tmp_path)
