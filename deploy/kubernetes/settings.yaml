# The secrets are not in this directory. Create them first:
#   kubectl create secret generic hookflash --from-env-file=secrets.env
# with LIVEKIT_API_KEY, LIVEKIT_API_SECRET, HOOKFLASH_DATABASE_URL, HOOKFLASH_METRICS_TOKEN and your models' keys.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hookflash
data:
  LIVEKIT_URL: wss://livekit.example.com
  HOOKFLASH_PUBLIC_URL: https://calls.example.com
  # The addresses of your ingress. Until they are set, all callers count as one address.
  HOOKFLASH_TRUSTED_PROXIES: ""
  HOOKFLASH_DRAIN_SECONDS: "600"
