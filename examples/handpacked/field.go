package handpacked

import "github.com/evenstep/evenstep"

type field struct{}

// Host adds rooms of the kind "field", which pass each player's pose on to the
// others.
func Host(srv *evenstep.Server) {
	fields := evenstep.DefineRoom(srv, "field", evenstep.RoomConfig[field]{})
	evenstep.On(fields, func(_ *field, from *evenstep.Member, pose *Pose) error {
		pose.Seat = from.Seat() // whatever the client claimed
		return from.Room().BroadcastExcept(from, pose)
	})
}
