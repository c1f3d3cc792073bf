package server

import "slices"

// Features are the operations of the standard features.
var Features = slices.Concat(fingerprintOperations, linksOperations, brokenOperations, duplicatesOperations, changesOperations)
