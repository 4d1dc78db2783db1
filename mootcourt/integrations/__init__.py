"""Rewards for other trainers: TRL, verl and OpenRLHF; and the debate for LangGraph's Studio."""
