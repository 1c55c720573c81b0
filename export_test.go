package evenstep

// Held counts the entries of the server's tables, which no public API shows, so
// that tests can find a leak.
func (srv *Server) Held() int {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	d := &srv.rooms
	d.mu.Lock()
	defer d.mu.Unlock()
	srv.lanes.mu.Lock()
	defer srv.lanes.mu.Unlock()
	held := len(srv.lanes.byID) + len(srv.conns) + len(srv.sessions) + len(d.byID) + len(d.byCode)
	for _, u := range srv.users {
		if u.forgetting == nil || srv.now() > u.restedAt() || len(u.seats) > 0 {
			held++ // one that only waits for its buckets to refill is no leak
		}
	}
	for _, k := range d.kinds {
		held += len(k.rooms)
	}
	return held
}
