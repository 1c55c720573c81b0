package relay

// NextCommand is what a modified client works out from the ticks.
func (r *Relay) NextCommand(place int) uint64 { return r.places[place].seq }
