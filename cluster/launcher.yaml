# An autoscaling cluster on AWS. Fill in YOUR_IMAGE (see cluster/Dockerfile) and YOUR_NFS_EXPORT, then:
#
#   ray up cluster/launcher.yaml
#   ray dashboard cluster/launcher.yaml      (forwards the job API to 127.0.0.1:8265, through SSH)
#   ray down cluster/launcher.yaml
cluster_name: viewsel
auth_mode: token  # `ray up` copies ~/.ray/auth_token to the nodes, and creates it if it is missing
max_workers: 16
upscaling_speed: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # the disks of stopped instances would still be billed
auth:
  ssh_user: ubuntu

docker:
  image: YOUR_IMAGE  # must have Python 3.14
  container_name: viewsel
  run_options: [--volume=/data:/data, --ulimit=nofile=65536:65536]

# Put scenes.path, examples.path and out under /data, which must be writable by uid 1000.
initialization_commands:
  - sudo apt-get update && sudo apt-get install -y nfs-common
  - sudo mkdir -p /data && (mountpoint -q /data || sudo mount -t nfs4 YOUR_NFS_EXPORT /data)
setup_commands: []
head_setup_commands:
  - pip install --user boto3

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head runs only the driver, which selects the views, and no workers
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  worker:
    min_workers: 1
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: c6i.8xlarge
      InstanceMarketOptions: {MarketType: spot}  # tasks of a preempted node are retried
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]

head_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_ENABLED=0 ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - RAY_USAGE_STATS_ENABLED=0 ray start --address="$RAY_HEAD_IP:6379"
