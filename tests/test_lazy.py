from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from basisfit.lazy import lazy


def test_instances_compute_at_the_same_time_and_only_once():
    both = Barrier(2, timeout=30)

    class Fit:
        @lazy
        def place(self):
            return both.wait()

    fits = [Fit(), Fit()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda fit: fit.place, fits))
    assert sorted(places) == [0, 1]
    assert [fit.place for fit in fits] == places
