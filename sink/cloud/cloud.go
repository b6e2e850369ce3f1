// Package cloud lets sink.Open read datasets on S3, Google Cloud Storage and
// Azure Blob Storage. Import it for that effect alone. It links the SDKs of AWS and Azure.
package cloud

import _ "github.com/stagescan/stagescan/internal/store/cloud" // registers the schemes
