"""The probes. Each kind of fault changes a best action in one, and moves its values predictably.

All rewards lie within -1 and 1, except where the size of rewards is what is tested. Both actions of
a choice lead to equally long episodes, so that an entropy bonus favours neither.
"""
