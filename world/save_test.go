package world

import (
	"strings"
	"testing"
)

func TestASaveThatIsNewerOrDamagedIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		`{"Format":2,"Entities":"changed"}`: "of format 2",
		`{"Format":1,"Entities":[`:          "damaged",
		`{}`:                                "damaged",
		`{"Format":1,"LastID":2,"Entities":[{"ID":2},{"ID":2}]}`: "out of order",
		`{"Format":1,"LastID":2,"Entities":[{"ID":3}]}`:          "out of order",
	} {
		if _, err := parseSave([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", data, err, want)
		}
	}
}

func TestASaveOfTheFirstFormatStaysReadable(t *testing.T) {
	f, err := parseSave([]byte(`{"Format":1,"LastID":9,"Blocked":[7],"Later":true,"Entities":[{"ID":4,"User":"YW5u","At":[1.5,2,0],"Speed":5}]}`))
	if err != nil || f.Blocked[0] != 7 || string(f.Entities[0].User) != "ann" || f.Entities[0].At.point() != (Point{X: 1.5, Y: 2}) {
		t.Errorf("got %+v, %v", f, err)
	}
}
