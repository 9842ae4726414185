import benchmark_features
from benchmark_peers import compare, summarise, until_matched
from benchmark_search import racing

CAPPED = {"status": "capped", "seconds": 60, "cap": 60}


def done(seconds, error=1.0, **more):
    return {
        "status": "finished",
        "seconds": seconds,
        "SQL": error,
        "label": "",
        "peak_gb": 1,
    } | more


def test_when_every_finished_peer_is_matched_then_no_more_runs_are_made():
    runs = [done(1, 0.9), done(2, 0.7), done(3, 0.5)]
    assert until_matched(iter(runs), [done(9, 0.95), done(9, 0.7), CAPPED], "SQL") == runs[:2]


def test_when_peers_are_compared_then_first_matches_are_averaged_and_losses_counted():
    runs = [done(1, 0.9), done(2, 0.7)]
    peers = [done(4, 0.95), done(32, 0.8), done(99, 0.1), CAPPED]
    assert [compare(peer, runs, "SQL")["Times faster"] for peer in peers] == [
        "4.0",
        "16.0",
        "loss",
        "",
    ]
    row, met = summarise([(peer, runs) for peer in peers], "SQL")
    assert (list(row.values()), met) == ([2, "8.0", 1, 1], None)


def test_when_racing_picks_a_worse_trial_then_its_full_score_counts_against_it():
    full = done(60, scores={"a": 1.0, "b": 1.01, "c": 1.05}, inside={"search": 55})
    raced = [done(10, scores={winner: 0.5}, inside={"search": 5}) for winner in "bcz"]
    assert [racing(one, full)[1] for one in raced] == [True, False, False]


def test_when_a_feature_misses_a_target_then_it_is_named():
    found = benchmark_features.targets(
        {
            ("family=lgbm", "usual", "cli"): done(10),
            ("family=lgbm", "large", "cli"): done(101),
            ("family=ridge", "usual", "cli"): done(31),
            ("family=ridge", "large", "cli"): done(100),
            ("family=arima", "large", "cli"): done(400),
        }
    )
    assert list(found.values()) == [None, None, False, False, True]
    missed = [target.partition("(")[2] for target, met in found.items() if met is False]
    assert missed == ["family=lgbm large cli)", "family=ridge usual cli)"]
