// Package lab holds scenarios that run the real server and client over netsim
// on virtual time. It has only tests:
//
//	go test ./lab -count=1 -run '^TestResume$' -args -seed 7 -report /tmp/resume.json
//
// The flags -rtt, -jitter, -loss, -up and -down set the link of any scenario.
// Without them each runs a short default and asserts its bounds.
package lab
