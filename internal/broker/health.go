package broker

// Healthy reports whether the server's cluster has a leader, and the server has
// caught up with each of its streams. A rolling restart waits for that.
func (s *Server) Healthy() bool { return s.nats.Healthz(nil).Error == "" }
