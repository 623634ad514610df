import numpy as np

from saljob.engine.bags import bag_of
from saljob.engine.choose import cluster_for
from saljob.engine.task import Items
from tests.tasks import AddUp, Sized


def test_a_bags_elements_are_the_items():
    bag = bag_of(Items(Sized, [np.arange(9)]), [range(2), range(5, 9)])
    assert bag.npartitions == 2
    assert bag.map(lambda item: item.size).compute(scheduler="sync") == [0, 1, 5, 6, 7, 8]


def test_one_cluster_serves_jobs_in_turn_and_blames_only_the_guilty_item():
    with cluster_for(2, None, None, preload=dict) as cluster:
        totals = [cluster.run(AddUp(), Items(Sized, [np.arange(count)])) for count in (1, 0, 13, 14)]
    assert totals == [0, 0, 78, 78 + 13_000]


def test_a_worker_that_takes_all_memory_is_stopped(monkeypatch, tmp_path):
    code = "import distributed.system\ndistributed.system.memory_limit = lambda: 500_000_000"
    (tmp_path / "sitecustomize.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    task = AddUp()
    task.timeout = 60
    with cluster_for(1, None, None, preload=dict) as cluster:
        assert cluster.run(task, Items(Sized, [np.array([1, 14])])) == 14_001
