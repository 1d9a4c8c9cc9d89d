"""What runs next and when to stop. All of it is a pure function of the history, the costs and the clock."""
