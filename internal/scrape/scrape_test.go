package scrape

import "testing"

func TestSeriesAreToldApartByNameAndLabels(t *testing.T) {
	page := Parse(`# HELP evenstep_rooms Open rooms, up to 9
evenstep_rooms{kind="lasting table"} 2
evenstep_rooms{kind="town"} 1e+06
evenstep_rooms_lost 4
go_goroutines 8
`)
	for series, want := range map[string]float64{"rooms": 1_000_002, `rooms{kind="lasting table"}`: 2, "rooms_lost": 4, "go_goroutines": 8, "room": 0} {
		if got := page.Sum(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if all, tables := page.SumPrefix("room"), page.SumPrefix("room", "table"); all != 1_000_006 || tables != 2 {
		t.Errorf("by prefix %v, and %v with the label", all, tables)
	}
	if _, found := page.Find("rooms"); found {
		t.Error("it found a series without its labels")
	}
}
