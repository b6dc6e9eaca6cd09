import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skconcepts.reinforcement import QLearningAgent, collect_episodes, episodes_from_transitions
from tests.reinforcement.worlds import dense, optimal_q, random_log, random_mdp, value_of

WORLD = random_mdp()
X, Y = random_log(WORLD, 300)


def fit(transitions, **parameters):
    return QLearningAgent(**parameters).fit(*episodes_from_transitions(transitions))


def empirical_model(X, y):
    counts, earned = np.zeros((11, 3, 12)), np.zeros((11, 3))
    states = X["state"].to_numpy()
    for row in y.dropna().itertuples():
        pair = states[row.Index], int(row.action)
        counts[pair][11 if row.terminated else states[row.Index + 1]] += 1
        earned[pair] += row.reward
    totals = counts.sum(axis=2)
    return counts[..., :11] / totals[..., None], earned / totals, None


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 0.999])
def test_values_are_value_iterations_on_the_logs_own_mdp(gamma):
    agent = QLearningAgent(gamma=gamma).fit(X, Y)
    expected = optimal_q(empirical_model(X, Y), gamma)
    np.testing.assert_allclose(agent.q_values_, expected, 1e-5)
    np.testing.assert_allclose(agent.state_values_, expected.max(axis=1), 1e-5)
    np.testing.assert_array_equal(agent.predict(X), expected.argmax(axis=1)[X["state"]])
    assert agent.counts_.sum() == Y["action"].count()


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]))
def test_values_satisfy_bellmans_equation_on_any_log(seed, scale):
    rng = np.random.default_rng(seed)
    names = ["state", "action", "reward", "next_state", "terminated"]
    table = pd.DataFrame(rng.integers([6, 3, 9, 7, 8], size=(25, 5)), columns=names)
    table = table.assign(reward=(table["reward"] - 4) * scale, terminated=table["terminated"] == 0)
    q = fit(table, gamma=0.95).to_frame()
    values = q.max(axis=1)
    future = table["next_state"].map(values).fillna(min(0, values.min())) * ~table["terminated"]
    targets = (table["reward"] + 0.95 * future).groupby([table["state"], table["action"]]).mean()
    np.testing.assert_allclose([q.loc[pair] for pair in targets.index], targets, 0, 1e-5 * scale)
    assert q.count().sum() == len(targets)


def test_one_pass_equals_the_textbook_loop():
    q, tried, states = np.zeros((11, 3)), np.zeros((11, 3), bool), X["state"].to_numpy()
    for row in Y.dropna().itertuples():
        pair, successor = (states[row.Index], int(row.action)), states[(row.Index + 1) % len(X)]
        future = 0 if row.terminated else max(q[successor, tried[successor]], default=0)
        q[pair] += 0.2 * (row.reward + 0.9 * future - q[pair])
        tried[pair] = True
    agent = QLearningAgent(solver="td", gamma=0.9, learning_rate=0.2).fit(X, Y)
    np.testing.assert_allclose(agent.q_values_, q)


@pytest.mark.parametrize("solver", ["value_iteration", "td"])
def test_partial_fits_that_bring_new_states_and_actions_equal_one_fit(solver):
    states = X.assign(parity=np.where(X["state"] % 2, "odd", None))
    agent = QLearningAgent(solver=solver)
    for _, batch in Y.groupby(np.searchsorted([1, 2, 50], Y["episode"], "right")):
        agent.partial_fit(states.loc[batch.index], batch)
    whole = QLearningAgent(solver=solver).fit(states, Y)
    pd.testing.assert_frame_equal(agent.to_frame(), whole.to_frame())


def test_a_refused_batch_loses_nothing():
    agent = QLearningAgent().fit(X, Y)
    before = agent.to_frame()
    for states, log in [(X.astype(str), Y), (X, Y.assign(action=Y["action"].map({0: "0"})))]:
        with pytest.raises(ValueError, match="now holds text"):
            agent.partial_fit(states, log)
    pd.testing.assert_frame_equal(agent.to_frame(), before)


def test_truncation_bootstraps_and_termination_does_not():
    assert fit([(0, 0, 1, 0, False)], gamma=0.9).q_values_ == pytest.approx(10)
    assert fit([(0, 0, 1, 0, True)], gamma=0.9).q_values_ == pytest.approx(1)


def test_a_flag_on_a_row_of_only_the_last_state_terminates():
    y = {"episode": [0, 0], "step": [0, 1], "action": [0, None], "reward": [1, None]}
    assert QLearningAgent().fit([[0], [0]], y | {"terminated": [False, True]}).q_values_ == 1


@pytest.mark.parametrize("solver", ["value_iteration", "td"])
def test_a_tried_action_at_a_loss_beats_an_untried_one(solver):
    agent = fit([("a", "x", 5, None, True), ("b", "y", -1, None, True)], solver=solver)
    assert agent.predict(pd.DataFrame({"state": ["b", "a"]})).tolist() == ["y", "x"]


def test_a_state_never_left_does_not_look_like_a_way_out():
    costs = [("a", "walk", -1, "b", False), ("b", "walk", -1, None, True)]
    agent = fit([*costs, ("a", "jump", -1, "z", False)])
    assert agent.to_frame().loc["a"].idxmax() == "walk"


def test_an_undiscounted_policy_does_not_stall():
    stalls = [(0, "wait", 0, 0, False)] * 3
    assert fit([*stalls, (0, "go", 1, 1, True)], gamma=1).policy_.tolist() == ["go"]


def test_a_distant_reward_decides_the_action():
    corridor = [(s, a, 0, s + a, False) for s in range(200) for a in (0, 0, 1)]
    assert fit([*corridor, (200, 1, 1, None, True)], gamma=0.5).policy_.all()


def test_an_unknown_state_gets_the_policys_most_common_action():
    agent = fit([("a", "x", 1, None, True)] + [("b", "y", 1, None, True)] * 2)
    unknown = pd.DataFrame({"state": ["c"]})
    assert agent.predict(unknown).tolist() == [agent.default_action_] == ["y"]
    assert np.isnan(agent.action_values(unknown)).all()


def test_an_empty_bin_takes_the_nearest_state_with_the_same_levels():
    place = np.linspace(0, 1, 400).repeat(2)
    states, actions = pd.DataFrame({"x": place, "z": place, "kind": "a"}), np.arange(800) % 2
    y = pd.DataFrame({"episode": range(800), "step": 0, "action": actions, "terminated": True})
    agent = QLearningAgent(n_bins=10).fit(states, y.assign(reward=actions == (place > 0.7)))
    new = pd.DataFrame({"x": [0.95, 0.05, 0.95], "z": [0.75, 0.25, 0.95], "kind": list("aab")})
    assert agent.predict(new).tolist() == [1, 0, 0]
    assert agent.to_frame().index[0][0] == pd.Interval(-np.inf, place[80], "left")


def test_whole_numbers_are_binned_only_by_name():
    assert QLearningAgent(n_bins=3).fit(X, Y).bin_edges_ == [None]
    assert len(QLearningAgent(n_bins={"state": 3}).fit(X, Y).states_) == 3
    with pytest.raises(ValueError, match="n_bins names the column 'age'"):
        QLearningAgent(n_bins={"age": 3}).fit(X, Y)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, y: (X.to_numpy(), y.to_numpy(float)),
        lambda X, y: (X.to_numpy().tolist(), y.to_dict("list")),
        lambda X, y: (X, y.to_records(index=False)),
        lambda X, y: (pl.from_pandas(X), pl.from_pandas(y)),
        lambda X, y: (X.convert_dtypes(), y.convert_dtypes()),
        lambda X, y: (X.astype("category"), y.convert_dtypes(dtype_backend="pyarrow")),
        lambda X, y: (X.astype(float), y.astype({"episode": str, "terminated": int}).iloc[:, ::-1]),
        lambda X, y: (
            X.astype("int8"),
            y.assign(step=y["step"] + 1, action=y["action"].astype("category")),
        ),
        lambda X, y: (X.sample(frac=1, random_state=0), y.sample(frac=1, random_state=0)),
    ],
)
def test_any_container_and_any_order_of_rows_give_the_same_result(convert):
    agent, expected = QLearningAgent().fit(*convert(X, Y)), QLearningAgent().fit(X, Y)
    np.testing.assert_allclose(agent.q_values_, expected.q_values_)
    assert agent.score(*convert(X, Y)) == pytest.approx(expected.score(X, Y))


@pytest.mark.parametrize("step", [StandardScaler(), OneHotEncoder()])
def test_successors_pass_through_earlier_steps(step):
    states, log = random_log(random_mdp(40), 300)
    piped, plain = make_pipeline(step, QLearningAgent()), QLearningAgent()
    assert (piped.fit(states, log).predict(states) == plain.fit(states, log).predict(states)).all()
    assert piped.score(states, log) == pytest.approx(plain.score(states, log))


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_plain_folds_cut_an_episode_as_truncated():
    cut = Y.index[(Y["step"] == 3) & ~Y["terminated"]][-1]
    truncated = Y.loc[:cut].copy()
    truncated.loc[cut, ["action", "reward"]] = np.nan
    fits = [QLearningAgent().fit(X.loc[:cut], log).q_values_ for log in (Y.loc[:cut], truncated)]
    np.testing.assert_array_equal(*fits)
    plain = cross_val_score(QLearningAgent(), X, Y, cv=3)
    grouped = cross_val_score(QLearningAgent(), X, Y, cv=GroupKFold(3), groups=Y["episode"])
    assert plain.mean() == pytest.approx(grouped.mean(), rel=0.3)


def test_splits_that_scatter_episodes_point_to_group_k_fold():
    with pytest.raises(ValueError, match=r"no usable transitions.*GroupKFold"):
        QLearningAgent().fit(X[::2], Y[::2])
    kept = Y.sample(frac=0.8, random_state=0)
    with pytest.warns(UserWarning, match="GroupKFold"):
        QLearningAgent().fit(X.loc[kept.index], kept)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y.drop(columns="step"), r"lacks \['step'\]"),
        (Y.assign(episode=Y["episode"] % 150), "distinct ids"),
        (Y.assign(reward=Y["reward"].shift()), r"y\['reward'\] contains NaN"),
        (Y.assign(terminated="no"), "True and False"),
        (Y.assign(step=Y["step"] / 2), "whole numbers"),
        (Y.assign(episode=Y["episode"].shift()), "missing in row 0"),
        (Y.assign(action=None), "no usable transitions"),
        (Y[1:], "inconsistent numbers"),
    ],
)
def test_a_faulty_log_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        QLearningAgent().fit(X, y)


def test_rewards_alone_are_averaged():
    agent = QLearningAgent().fit([["a"], ["a"], ["b"]], [1, 2, 6])
    assert agent.state_values_.tolist() == [1.5, 6]
    assert agent.score([["a"], ["b"]], [1, 5], sample_weight=[3, 1]) == pytest.approx(2)


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert QLearningAgent(max_iter=3).fit(X, Y).n_iter_ == 3


def test_a_table_past_the_limit_is_refused():
    ids = np.arange(10_000)
    y = pd.DataFrame({"episode": ids, "step": 0, "action": ids, "reward": 0, "terminated": True})
    with pytest.raises(ValueError, match="passes the limit"):
        QLearningAgent().fit(ids[:, None], y)


@pytest.mark.parametrize("gamma", [0, 0.9])
def test_score_estimates_the_true_return_under_its_own_discount(gamma):
    agent = QLearningAgent(gamma=gamma, score_gamma=0.8).fit(X, Y)
    truth = value_of(dense(WORLD), np.append(agent.policy_, 0), 0.8)
    assert agent.score(*random_log(WORLD, 4_000, seed=1)) == pytest.approx(truth, rel=0.03)


def test_score_warns_if_the_policys_actions_were_not_logged():
    agent = fit([("a", "x", 1, None, True)])
    with pytest.warns(UserWarning, match="describes the logged policy"):
        agent.score(*episodes_from_transitions([("a", "y", 1, None, True)]))


def test_a_search_on_random_play_finds_a_good_policy_for_the_slippery_lake():
    import gymnasium as gym

    log = collect_episodes("FrozenLake-v1", 5_000, random_state=0)
    search = GridSearchCV(QLearningAgent(), {"gamma": [0.2, 0.9, 0.99]}).fit(*log)
    policy = search.predict(np.arange(16).reshape(-1, 1))
    assert value_of(dense(gym.make("FrozenLake-v1")), policy) > 0.5  # the optimum is 0.542


def test_a_log_of_continuous_states_balances_the_pole():
    agent = QLearningAgent().fit(*collect_episodes("CartPole-v1", 1_500, random_state=0))
    _, played = collect_episodes("CartPole-v1", 5, policy=agent, random_state=1)
    assert played["reward"].sum() / 5 > 100  # random play gets 22


@pytest.mark.parametrize("container", [pd.DataFrame, np.ndarray.tolist])
def test_whole_numbers_that_make_rows_unique_are_measurements(container):
    rng = np.random.default_rng(0)
    people, new = rng.integers([18, 10_000], [80, 90_000], size=(2, 3_000, 2))
    y = pd.DataFrame({"episode": range(3_000), "step": 0, "action": rng.integers(2, size=3_000)})
    y = y.assign(reward=y["action"] == (people[:, 0] > 50), terminated=True)
    agent = QLearningAgent().fit(container(people), y)
    assert (agent.predict(container(new)) == (new[:, 0] > 50)).mean() > 0.9
    assert QLearningAgent().fit(people % 20, y).bin_edges_ == [None, None]


def test_states_of_mixed_kinds_do_not_depend_on_the_order_of_the_rows():
    X = np.array([["start"], [2], [1], [None]], dtype=object)
    y = pd.DataFrame({"episode": range(4), "step": 0, "action": [*"abcd"], "reward": 1.0})
    y["terminated"] = True
    forward, backward = (QLearningAgent().fit(X[::step], y[::step]) for step in (1, -1))
    assert forward.states_.tolist() == backward.states_.tolist() == [[1], [2], ["start"], [None]]
    assert forward.predict(X).tolist() == [*"abcd"]
