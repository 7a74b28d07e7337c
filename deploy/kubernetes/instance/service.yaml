apiVersion: v1
kind: Service
metadata:
  name: anteroom
spec:
  # The pod ends TLS itself, so the balancer only forwards TCP.
  type: LoadBalancer
  # Keeps the client's address, or all clients would share a node's rate of OAuth registrations.
  externalTrafficPolicy: Local
  ports:
    - {name: https, port: 443, targetPort: https}
