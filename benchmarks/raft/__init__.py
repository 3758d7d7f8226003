"""pared's Raft beside etcd and PySyncObj, each as three processes on loopback."""
