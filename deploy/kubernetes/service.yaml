apiVersion: v1
kind: Service
metadata:
  name: basisfit
spec:
  selector: {app: basisfit}
  ports:
    - {name: http, port: 80, targetPort: http}
