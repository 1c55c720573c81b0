package evenstep

// sampleLink runs about once a heartbeat. The caller holds user.mu.
func (s *Session) sampleLink() {
	m := s.srv.metrics
	m.Backlog.Observe(float64(s.link.Queued()))
	if lane := s.link.Lanes()[0]; lane != nil {
		if whole, unfinished := lane.TakeFragmented(); whole+unfinished > 0 {
			m.FragmentDrops.Observe(float64(unfinished) / float64(whole+unfinished))
		}
	}
}
