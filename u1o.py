from c import *
from sklearn.ensemble import RandomForestClassifier as RF
def go(t,**k): return lambda: brief(sub(t,**k))
n=3000
# catalogue: product attributes fixed by model
t=table(n); m=r.integers(0,40,n)
t=t.drop(columns=["b","c"]).assign(car=[f"car {i}" for i in m],weight=r.normal(size=40)[m],power=r.normal(size=40)[m],doors=r.integers(2,6,40)[m],length=r.normal(size=40)[m]); t["label"]=np.where(t.a+t.power+r.normal(size=n)*.5>0,"y","n")
case("40 car models",go(t))
t=table(n); m=r.integers(0,50,n)
t=t.drop(columns=["b","c"]).assign(state=[f"S{i}" for i in m],region=[f"r{i%5}" for i in m],tax=r.normal(size=50).round(2)[m]); case("state",go(t))
t=table(n); m=r.integers(0,30,n)
t=t.drop(columns=["b","c"]).assign(day=(pd.Timestamp("2020-01-01")+pd.to_timedelta(m,"D")).astype(str),temp=r.normal(size=30).round(2)[m],rain=r.normal(size=30).round(2)[m]); case("daily weather",go(t))
t=table(n); m=r.integers(0,60,n); t["person"]=r.integers(1,40,n); case("person count",go(t))
t=table(n); t["household"]=r.integers(10,200,n)*1000; t["label"]=np.where(t.household+r.normal(size=n)*1e4>1e5,"y","n"); case("household income",go(t))
