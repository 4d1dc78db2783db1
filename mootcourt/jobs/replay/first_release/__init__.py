"""Version 0.1.0 wrote no checksums, so each thing that it stored twice is held against its other copy.

A change made before the upgrade cannot show where there is no other copy: in a ruling that no result, group or later
prompt repeats, a checker's reason, an edit that was refused, or the last attempt at a call that failed.
"""
