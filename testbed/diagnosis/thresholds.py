"""Every number that a verdict rests on, each with its reason. None of them is a time."""

# Twin runs.

# The lengths that are tried until the control shows. The last is past the longest usual warm-up.
TWIN_STEPS = 2048, 8192, 32_768
# Where no weights are compared, a change may take long to show, so equal runs are done again with
# this many steps. A change that is made only once in a long rollout needs the second figure.
STEPS_TO_CONFIRM, STEPS_TO_CONFIRM_IF_RARE = 16_384, 32_768
# Where weights are compared, a run stops after this many updates, which have used every datum.
MOST_TWIN_UPDATES = 128
# The control must show within this part of a run, and a change must be made at this many steps.
EARLY, FEWEST_CHANGES = 0.25, 5
# An update sees several episodes if the mean is over this. One per update stays well below it.
EPISODES_PER_UPDATE = 2
# A script that is written for the other interface of Gym fails well within this many steps.
TRIAL_STEPS = 32

# A script on its own env.

# In this many steps, random play finds FrozenLake's reward about 30 times.
OWN_ENV_STEPS = 16_384
# To find a reward never is no bad luck, where random play finds it this often.
FEWEST_RANDOM_FINDS = 10
# A reward is the usual one, and an action is all that it plays, from this share of the steps on.
MOSTLY = 0.9
# The majority of these runs decides, as even a faulty script may stumble on the reward at once.
OWN_ENV_RUNS = 5

# Budgets. A learner's pace is the number of steps in which it got the two simplest probes right.

# Enough for a table or a small replay learner, and cheap to waste on any other.
FIRST_STEPS = 4096
# The most for the simplest probes, where no pace is known yet. It is well past the longest usual
# warm-up, of 25,000 steps. A learner that is still improving then is too slow to be vouched for.
MOST_STEPS_FOR_PACE = 65_536
# The most for any other probe, which only a learner that is still improving gets.
MOST_STEPS = 262_144
# A check fails only with this many times the pace, so that the learner had steps to spare, and with
# no fewer steps than Stable-Baselines3's DQN takes to update its target network once.
SPARE, ENOUGH_STEPS = 2, 16_384
# The same for a check that is harder than the simplest probes, even for a sound learner.
SPARE_IF_HARD = 8
# Runs in a row, each with its own seed, that must be wrong. The actions are swapped from one to the
# next, so a liking for one action cannot be wrong in two.
WRONG_RUNS = 3
# Where twin runs have shown that the datum matters, one run for each order of the actions will do.
WRONG_RUNS_WITH_A_LEAD = 2
# A learner that has put a choice right after getting it wrong with steps to spare can get stuck by
# bad luck. If that is one run in three, five in a row are one case in 243.
WRONG_RUNS_IF_ERRATIC = 5
# A control must be right as often as its probe was wrong, with no more misses than this.
MISSES_OF_A_CONTROL = 1
# An error that falls by this much over two doublings of the steps is on its way to 0. It is
# half of the tolerance for values, and more than their noise.
PROGRESS = 0.05
# No error of slow learning is larger than the largest reward, which is 3. Beyond, values diverge.
RUNAWAY = 3.5

# Choices.

# The share of an action that shows a preference. An entropy bonus or an epsilon of 0.7 allows it.
PREFERENCE = 0.6
# The standard errors by which a share must clear that. Indifference then passes under 2% of runs.
STANDARD_ERRORS = 1.5
# Behaviour is read from the last quarter of a situation's visits, and from no fewer than it takes
# for 10 of them to show a preference.
LATE_PART, FEWEST_VISITS = 0.25, 12
# An action was all but never tried if it has less than this share, as with an epsilon below 0.01,
# in enough visits that an epsilon of 0.1 would have tried it 99 times in 100.
UNTRIED_SHARE, VISITS_TO_TRY = 0.005, 100
# The times that a greedy learner may seem to try an action, where two of its values cross.
STRAY_TRIES = 1
# Without the cue that it cannot have seen, a policy does equally on both sides. Only what it has
# carried over can open a gap of this much between them.
CARRIED_GAP = 0.4
# With this many situations for each of its weights, a linear model fits only half of all the ways
# to choose between two actions in them (Cover, 1965).
SITUATIONS_PER_INPUT = 2

# Values, as half of the difference between two situations, in units of the usual reward.

# What a sound network is off by, from its noise and from fitting other situations.
VALUE_TOLERANCE = 0.1
# Where coin flips shake all values, or situations are rare. The faults there move them by 0.5.
LOOSE_TOLERANCE = 0.16
# An error must be this many tolerances to be wrong. What lies between decides nothing.
CLEARLY = 1.3
# The share of a value that must pass back one step. With less, no wrong discount is to blame.
FLOW = 0.6
# A critic that is off by a smaller factor than this is inexact, and has not scaled its rewards.
LEAST_SCALE = 1.3
# A scale below this is lost in a critic's noise, so it is first taken for the usual 1 in 100.
FAINT_SCALE, USUAL_SCALE = 0.03, 0.01

# Continuous actions, as shares of their range.

# Exploration must come this near to a bound. A squashed Gaussian never quite gets there.
REACH_TOLERANCE = 0.04
# The policy must come this near to the best action. A wrong scale misses by a third of the range.
AIM_TOLERANCE = 0.12

# Discounts.

# What a learner is given: far from the usual 0.9 and 0.99, so that one written into the code shows.
GAMMA = 0.75
# What it is given in the twin run that changes the discount.
OTHER_GAMMA = 0.5
# Where a learner does not tell its own, it may be anything between these.
ANY_GAMMA = 0.5, 1.0
# From here on, no short game tells a discount from none.
FINE_GAMMA = 0.96

# Rollouts.

# The ends of rollouts that a run must hold for values to be learned there, and for choices.
ROLLOUTS_FOR_VALUES, ROLLOUTS_FOR_CHOICES = 128, 384
# The longest rollout that can be stated. A twin run then still holds enough of them.
LONGEST_ROLLOUT = 2048
