apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  replicas: 1 # it keeps no sessions, so any number will do
  selector:
    matchLabels: {app: stagescan-server}
  template:
    metadata:
      labels: {app: stagescan-server}
    spec:
      serviceAccountName: stagescan-reader
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: stagescan
          args:
            - serve
            - $(DEST)
            - --addr=:18080
            - --host=server,server.stagescan,server.stagescan.svc,server.stagescan.svc.cluster.local
            - --host=$(HOST)
            - --token-file=/etc/stagescan/token
            - --allow-source=$(SOURCE)
            - --log-format=json
            - --metrics-addr=:9090
          envFrom:
            - configMapRef: {name: stagescan}
          ports:
            - {name: http, containerPort: 18080}
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2560Mi} # a million applications, and two logs being read
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /etc/stagescan, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: token
          secret: {secretName: server}
        - name: tmp # inflated tar.gz files
          emptyDir: {sizeLimit: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: server
spec:
  selector: {app: stagescan-server}
  ports:
    - {name: http, port: 18080, targetPort: http}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stagescan-reader # bind it as in account.yaml, to an identity that may only list and read
automountServiceAccountToken: false
