package demo

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// The file has the names of the schema's fields, so renaming one breaks it too.
func TestATownSavedInFormat1IsReadWhole(t *testing.T) {
	want := savedTown{
		Format: 1, Dens: map[uint64]grid.Cell{7: {X: 1, Y: 2}},
		History: []spoken{{world.Point{X: 1.5, Y: 2.5, Z: 3.5}, &pb.ChatLine{Entity: 3, Name: "Ann", Look: 4, Role: pb.Role_ROLE_PERSON, Text: "hi"}}},
		Recordings: []*pb.Recording{{Winner: -1, DurationMs: 5, ReplayUrl: "/replays/m", Bout: &pb.Bout{
			Match: "m", Place: &pb.Place{X: 6, Y: 7}, StartedMs: 8,
			Contenders: []*pb.Contender{{Entity: 3, Kind: pb.Kind_KIND_HERO, Name: "Ann", Look: 4, Role: pb.Role_ROLE_PERSON, Team: 1}},
		}}},
	}
	var got savedTown
	data, err := os.ReadFile("testdata/town-1.json")
	if err == nil {
		err = json.Unmarshal(data, &got)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
