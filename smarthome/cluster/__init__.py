"""The full deployment as native processes on one Linux machine. Start at `launcher.Cluster`."""
