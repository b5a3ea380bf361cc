"""From many runs or attempts to a rollup and a verdict. As pure as the analyzer."""
