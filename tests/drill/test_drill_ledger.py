from loadtest.drill.traffic import Findings, compare, steps_back


def test_what_was_acknowledged_and_is_missing_is_lost():
    assert compare([1, 2, 3], [1, 3]) == Findings(acknowledged=3, lost=1)


def test_what_was_not_acknowledged_may_be_there_once():
    assert compare([1], [1, 2]) == Findings(acknowledged=1)
    assert compare([1], [1, 2, 2, 1, 1]) == Findings(acknowledged=1, doubled=3)


def test_each_step_back_is_out_of_order():
    assert steps_back([1, 3, 2, 4, 4, 0]) == 2
