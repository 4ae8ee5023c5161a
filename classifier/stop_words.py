"""English stop words, which are excluded from explanations regardless of their weights."""

STOP_WORDS = frozenset(
    """
    a an the this that these those some any all each every more most least other such
    i me my we us our you your he him his she her it its they them their who whom which what
    am is are was were be been being have has had do does did will would can could shall should may might must
    about after around as at before by during for from in into of off on onto out over through to up via with
    and but or nor so if than then because while when where why how here there also just very too
    s t m d ll re ve rt amp gt lt
    """.split()  # noqa: SIM905
)
