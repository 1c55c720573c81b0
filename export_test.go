package evenstep

// Held counts the entries of the server's tables, which no public API shows, so
// that tests can find a leak.
func (srv *Server) Held() int {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	d := &srv.rooms
	d.mu.Lock()
	defer d.mu.Unlock()
	held := len(srv.conns) + len(srv.users) + len(srv.sessions) + len(d.byID) + len(d.byCode)
	for _, k := range d.kinds {
		held += len(k.rooms)
	}
	return held
}
