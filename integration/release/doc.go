// Package release holds the tests of the two ways to install stagescan: a release
// archive and go install. They have the build tag "integration":
//
//	go test -tags integration ./integration/release
package release
