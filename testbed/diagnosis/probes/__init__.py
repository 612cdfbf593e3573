"""The probes. In each, one kind of fault makes the worse action look better, and moves the values.

A probe gives other faults as little to work on as it can. Its rewards lie within -1 and 1, and are
whole numbers where that is possible, except where their size is what is tested. Both actions of a
choice lead to equally long episodes, so that an entropy bonus favours neither. A probe has few
situations, as a script must tell them apart in the few numbers of its own env's observation.
"""
