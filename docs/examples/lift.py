"""A lift as a Markov chain of three states: what it does in the long run, and what a log shows."""

from skconcepts.plotting import StateDiagramDisplay
from skconcepts.sequence import MarkovChain

lift = MarkovChain.from_matrix(
    [[0.6, 0.25, 0.15], [0.3, 0.7, 0.0], [0.4, 0.0, 0.6]], states=["stopped", "up", "down"]
)
shares, waits = lift.stationary_distributions()[0], lift.hitting_times("stopped")
for state, share, wait in zip(lift.states_, shares, waits, strict=True):
    print(f"{state:>8}: {share:.0%} of the time, {wait:.1f} steps from a stop")

log = lift.sample(200, n_sequences=7, random_state=0)
print("\nEstimated from a simulated week, with 95% intervals:")
print(MarkovChain().fit(log).transition_table().round(2).to_string(index=False))

StateDiagramDisplay.from_estimator(lift).figure_.savefig("lift.png")
print("\nWrote lift.png")
