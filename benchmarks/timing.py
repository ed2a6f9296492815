"""The one stopwatch that times pgnet and its peers."""

import time


def best_time(function, budget=1.0):
    """Seconds for the fastest call, of at least 3 and of as many as fit in `budget` seconds."""
    function()
    times, end = [], time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
