"""Tools that collect data from people: painted artifact maps, and real-or-fake judgements."""
