import json

import pytest

from bakeoff.studies.cli.output import print_json_records


@pytest.mark.parametrize("parts", [[], [[]], [[1], [], [2, 3]]])
def test_records_in_parts_are_one_json_list(parts, capsys):
    print_json_records(parts)
    assert json.loads(capsys.readouterr().out) == [record for part in parts for record in part]
