// Package chaos holds the test that kills, pauses and wipes the parts of a
// cluster while it
// changes a dataset, and reads that all the while. It has the build tag "integration":
//
//	go test -tags integration -timeout 0 ./integration/chaos -rounds 100
package chaos
